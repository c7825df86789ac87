// The parallel loop of TensorFlow's own kernels. An edit to Eigen's parallelFor calls it.
#include "cores.h"
#include "third_party/eigen3/unsupported/Eigen/CXX11/ThreadPool"
#include "workers.h"

namespace Eigen {

void TfsmithRunBlocks(ThreadPoolInterface* pool, int threads, Index total, Index block,
                      const std::function<void(Index, Index)>& work) {
  tfsmith::Workers(tfsmith::UsableThreads(threads), pool)
      .Run((total + block - 1) / block, [&](int64_t index) {
        work(index * block, std::min<Index>(total, (index + 1) * block));
      });
}

}  // namespace Eigen
