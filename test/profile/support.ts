import { readFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import { importProfile } from "../../src/input/profile/import.ts";
import { fromRoot } from "../support/root.ts";

/** Recorded on an H100 with bench/h100/profile-pytorch.py. */
export const REAL_PATH = fromRoot("test/fixtures/profile/h100-transformer.json.gz");
export const realPacked = readFileSync(REAL_PATH);
export const realText = gunzipSync(realPacked).toString();
export const real = JSON.parse(realText);
export const [H100] = real.deviceProperties;

export const kernel = (name, ts, dur, args = {}) => ({
  ph: "X",
  cat: "kernel",
  name,
  ts,
  dur,
  args: { device: 0, stream: 7, grid: [1, 1, 1], block: [128, 1, 1], ...args },
});
export const call = (name, ts, args = {}) => ({ ph: "X", cat: "cuda_runtime", name, ts, dur: 1, args });

export const importText = (text, options?) => importProfile([Buffer.from(text)], options);
export const importEvents = (traceEvents, options?, deviceProperties = [H100]) =>
  importText(JSON.stringify({ deviceProperties, traceEvents }), options);
export const finding = ({ diagnostics }, code) => diagnostics.find((found) => found.code === code)?.message;

export function* inPieces(bytes, size) {
  for (let at = 0; at < bytes.length; at += size) yield bytes.subarray(at, at + size);
}

const nsightStep = (ns, id) => `\
${ns},30000,${id},300,2,1,256,1,1,64,0.001,0.004,,,,,NVIDIA L4 (0),1,,7,"void scale<float>(float*, int)"
${ns + 40_000},4500,${id + 1},,,,,,,,,,1.000,222222.2,Device,,NVIDIA L4 (0),1,,9,[CUDA memset]
${ns + 50_000},2000,${id + 2},,,,,,,,,,0.001,500.0,Device,Pinned,NVIDIA L4 (0),1,,7,[CUDA memcpy Device-to-Host]
`;
export const NSIGHT = `\
Start (ns),Duration (ns),CorrId,GrdX,GrdY,GrdZ,BlkX,BlkY,BlkZ,Reg/Trd,StcSMem (MB),DymSMem (MB),Bytes (MB),Throughput (MB/s),SrcMemKd,DstMemKd,Device,Ctx,GreenCtx,Strm,Name
${nsightStep(1_000_000, 10)}${nsightStep(2_000_000, 20)}`;

export const ROCPROF = `\
"Kind","Agent_Id","Queue_Id","Stream_Id","Kernel_Name","Correlation_Id","Start_Timestamp","End_Timestamp","LDS_Block_Size","Workgroup_Size_X","Workgroup_Size_Y","Workgroup_Size_Z","Grid_Size_X","Grid_Size_Y","Grid_Size_Z"
"KERNEL_DISPATCH","Agent 2",1,0,"norm(float const*, int)",1,400000000000000,400000000002500,512,256,1,1,1024,2,1
"KERNEL_DISPATCH","Agent 2",1,0,"gemv(float const*, int)",2,400000000010000,400000000100000,0,64,1,1,64000,1,1
`;
