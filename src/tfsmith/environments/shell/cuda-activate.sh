# shellcheck shell=sh
# TensorFlow opens CUDA's libraries by name, and some releases do not look in NVIDIA's wheels.
_TFSMITH_LIBRARY_PATH=${LD_LIBRARY_PATH-}
_tfsmith_wheels=$(find "$CONDA_PREFIX/lib" -maxdepth 5 -path '*/site-packages/nvidia/*/lib' | tr '\n' :)
export LD_LIBRARY_PATH="$_tfsmith_wheels$CONDA_PREFIX/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
unset _tfsmith_wheels
