"""TensorFlow jobs on Hadoop YARN, launched by skein, and a cluster to try them on."""
