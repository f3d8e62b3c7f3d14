// An ordinary program of CUDA's runtime. It prints a line of JSON for each kind of launch, as with_torch.py does.
// With an argument, it prints the microseconds that an empty kernel takes to launch: by the runtime, by the driver's
// function as programs find it, and by the driver's own. These take turns, because runs differ more than they do.
#include <cooperative_groups.h>
#include <cuda.h>
#include <dlfcn.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>
#include <vector>

#include "reach.cuh"

namespace groups = cooperative_groups;

#define CHECK(call) \
  if (cudaError_t status = (call)) fprintf(stderr, "%s: %s\n", #call, cudaGetErrorString(status)), exit(1)

constexpr int TERMS = 1 << 20, CLUSTER = 4;

struct Result {
  int flags[MOST_SMS];
  unsigned long long partial, value;
};

__global__ void nothing() {}

__global__ void sum_with_grid(Result *result) {
  groups::grid_group grid = groups::this_grid();
  mark(result->flags);
  for (unsigned long long term = grid.thread_rank(); term < TERMS; term += grid.size()) atomicAdd(&result->partial, term);
  grid.sync();
  if (grid.thread_rank() == 0) result->value = result->partial;
}

__global__ void __cluster_dims__(CLUSTER) sum_with_clusters(Result *result) {
  __shared__ unsigned own;
  groups::cluster_group cluster = groups::this_cluster();
  mark(result->flags);
  own = blockIdx.x;
  cluster.sync();
  if (threadIdx.x == 0) atomicAdd(&result->value, *cluster.map_shared_rank(&own, (cluster.block_rank() + 1) % CLUSTER));
  cluster.sync();
}

template <typename Launch>
void report(const char *name, Launch launch) {
  Result *on_card, result;
  cudaDeviceProp properties;
  CHECK(cudaGetDeviceProperties(&properties, 0));
  CHECK(cudaMalloc(&on_card, sizeof result));
  CHECK(cudaMemset(on_card, 0, sizeof result));
  CHECK(cudaDeviceSynchronize());
  launch(on_card, properties.multiProcessorCount);
  CHECK(cudaGetLastError());
  CHECK(cudaDeviceSynchronize());
  CHECK(cudaMemcpy(&result, on_card, sizeof result, cudaMemcpyDefault));
  printf("{\"case\": \"%s\", \"value\": %llu, \"reported\": %d, \"reached\": %ld}\n", name, result.value,
         properties.multiProcessorCount, std::count(result.flags, result.flags + MOST_SMS, 1));
}

void plain(Result *result, int) { reach<<<BLOCKS, THREADS>>>(result->flags); }

void cooperative(Result *result, int sms) {
  int blocks_per_sm;
  void *arguments[] = {&result};
  CHECK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks_per_sm, sum_with_grid, THREADS, 0));
  CHECK(cudaLaunchCooperativeKernel((void *)sum_with_grid, sms * blocks_per_sm, THREADS, arguments));
}

void built_graph(Result *result, int) {
  cudaGraph_t graph;
  cudaGraphNode_t node;
  cudaGraphExec_t executable;
  void *arguments[] = {&result};
  cudaKernelNodeParams parameters = {(void *)reach, BLOCKS, THREADS, 0, arguments};
  CHECK(cudaGraphCreate(&graph, 0));
  CHECK(cudaGraphAddKernelNode(&node, graph, nullptr, 0, &parameters));
  CHECK(cudaGraphInstantiate(&executable, graph));
  CHECK(cudaGraphLaunch(executable, 0));
}

void conditional_graph(Result *result, int) {
  cudaGraph_t graph;
  cudaGraphNode_t node;
  cudaGraphExec_t executable;
  void *arguments[] = {&result};
  cudaGraphNodeParams condition = {cudaGraphNodeTypeConditional};
  cudaKernelNodeParams body = {(void *)reach, BLOCKS, THREADS, 0, arguments};
  CHECK(cudaGraphCreate(&graph, 0));
  CHECK(cudaGraphConditionalHandleCreate(&condition.conditional.handle, graph, 1, cudaGraphCondAssignDefault));
  condition.conditional.type = cudaGraphCondTypeIf, condition.conditional.size = 1;
  CHECK(cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &condition));
  CHECK(cudaGraphAddKernelNode(&node, condition.conditional.phGraph_out[0], nullptr, 0, &body));
  CHECK(cudaGraphInstantiate(&executable, graph));
  CHECK(cudaGraphLaunch(executable, 0));
}

void captured_per_thread(Result *result, int) {
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  CHECK(cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal));
  sum_with_clusters<<<BLOCKS, THREADS, 0, cudaStreamPerThread>>>(result);
  CHECK(cudaStreamEndCapture(cudaStreamPerThread, &graph));
  CHECK(cudaGraphInstantiate(&executable, graph));
  CHECK(cudaGraphLaunch(executable, cudaStreamPerThread));
}

void time_launches() {
  constexpr int LAUNCHES = 100, ROUNDS = 500;
  using Launch = decltype(&cuLaunchKernel);
  CUfunction function;
  CHECK(cudaGetFuncBySymbol(&function, (void *)nothing));
  void *driver = dlopen("libcuda.so.1", RTLD_NOW);
  auto system_dlsym = (decltype(&dlsym))dlvsym(RTLD_DEFAULT, "dlsym", "GLIBC_2.2.5");
  Launch ways[] = {nullptr, (Launch)dlsym(driver, "cuLaunchKernel"), (Launch)system_dlsym(driver, "cuLaunchKernel")};
  std::vector<double> times[3];
  for (int round = 0; round < 3 * ROUNDS; round++) {
    auto start = std::chrono::steady_clock::now();
    for (int launch = 0; launch < LAUNCHES; launch++) {
      if (Launch way = ways[round % 3]) way(function, 1, 1, 1, 1, 1, 1, 0, 0, nullptr, nullptr);
      else nothing<<<1, 1>>>();
    }
    CHECK(cudaStreamSynchronize(0));
    times[round % 3].push_back(std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count() / LAUNCHES);
  }
  for (auto &rounds : times) std::sort(rounds.begin(), rounds.end()), printf("%f\n", rounds[ROUNDS / 2]);
}

int main(int count, char **) {
  if (count > 1) return time_launches(), 0;
  report("plain", plain);
  report("new thread", [](Result *result, int) { std::thread([=] { plain(result, 0), cudaStreamSynchronize(0); }).join(); });
  report("cooperative", cooperative);
  report("clusters", [](Result *result, int) { sum_with_clusters<<<BLOCKS, THREADS>>>(result); });
  report("built graph", built_graph);
  report("conditional graph", conditional_graph);
  report("captured on the thread's stream", captured_per_thread);
  CHECK(cudaDeviceReset());
  report("after a reset", plain);
  std::thread([] { CHECK(cudaDeviceReset()); }).join();
  report("after another thread's reset", plain);
}
