// Never run: the type check compiles it, and fails if a line that is marked as an error compiles.
import {
  type ascend,
  type Backend,
  type BackendControls,
  type cuda,
  Mask,
  type opencl,
  plan,
  type Queue,
  type QueueControls,
  simulatedBackend,
} from "coremask";
import {
  ascendBackend,
  cudaBackend,
  getBackend,
  hipBackend,
  hsaBackend,
  openclBackend,
  registerBackend,
} from "coremask/node";
import { createWorker, type RemoteQueue } from "coremask/worker";

const nvidia = cudaBackend().open();
const hip = hipBackend().open();
const npu = ascendBackend().open();
const adreno = openclBackend().open();
const simulated = simulatedBackend({ device: "h100" }).open();
const remote = await (await createWorker().backend("cuda")).open();
const remoteSimulated = await (await createWorker().backend("simulated", { device: "h100" })).open();

nvidia.createQueue({ mask: Mask.full(16), priority: "high", granularity: "fine" });
nvidia.createQueue({ split: { minCount: 8 }, groups: [0, 1], remainder: false, priority: -1 });
hip.createQueue({ mask: 0xffffn, hip: Uint32Array.of(0xffff), hsa: null });
npu.createQueue({ units: 4, schemMode: 1, attrs: { timeoutUs: 5n }, barrier: true });
adreno
  .createQueue({ perfHint: "low", partition: { counts: [2, 6], index: 1 } })
  .update({ perfHint: "high", finish: true });
simulated.createQueue({ mask: "0-15", perfHint: "low" }, { bestEffort: true });

for (const { controls } of plan({ device: "h100", tenants: [{ name: "chat" }] }).tenants) {
  for (const device of [nvidia, hip, npu, adreno, simulated, remote]) device.createQueue(controls);
  nvidia.createQueue({ ...controls, priority: "high" });
}
nvidia.createQueue({} as cuda.CudaStreamControls);
npu.createQueue({} as ascend.AscendStreamControls);
adreno.createQueue({} as opencl.OpenClStreamControls);

// Programs that serve any vendor need no type arguments.
const portable: QueueControls = { mask: "0-15", perfHint: "low" };
nvidia.createQueue(portable, { bestEffort: true }) satisfies Queue;
(await remote.createQueue(portable)) satisfies RemoteQueue;
simulatedBackend({ device: "h100" }) satisfies Backend;
registerBackend(ascendBackend());
getBackend("toy").open().createQueue({ colour: "red" });

// @ts-expect-error Misspelt.
nvidia.createQueue({ mask: "0-15", priorty: "high" });
// @ts-expect-error OpenCL's.
nvidia.createQueue({ perfHint: "low" });
// @ts-expect-error NVIDIA's.
hip.createQueue({ groups: [0] });
// @ts-expect-error Misspelt, in an update.
hsaBackend().open().createQueue().update({ maks: "all" });
// @ts-expect-error AMD's and NVIDIA's.
npu.createQueue({ mask: "0-3" });
// @ts-expect-error Misspelt, among the attributes.
npu.createQueue({ attrs: { schemeMode: 1 } });
// @ts-expect-error No such level.
adreno.createQueue({ perfHint: "fast" });
// @ts-expect-error No vendor's.
simulated.createQueue({ maks: "0-15" });
// @ts-expect-error Ascend's.
getBackend("cuda").open().createQueue({ cubeCores: 4 });
// @ts-expect-error Ascend's.
remote.createQueue({ cubeCores: 4 });
// @ts-expect-error Misspelt.
(await remoteSimulated.createQueue()).update({ maks: "all" });
// @ts-expect-error AMD's.
({ hsa: [1] }) satisfies BackendControls["cuda"];
