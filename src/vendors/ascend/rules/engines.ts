// The vendor's rule for the launches of a mix kernel, applied to one launch that somebody wrote themselves.
import { type Diagnostic, error } from "../../../base/diagnostic.ts";
import { counted } from "../../../base/text.ts";
import { MAX_BLOCK_DIM } from "../core.ts";
import type { Cores } from "../device.ts";
import type { LaunchAttrs } from "./attributes.ts";
import { splitBlocks } from "./launch.ts";

/**
 * The AI cores start at block 0. The vector cores take the rest of a launch, so their offset and count add up to the
 * whole, and the formula must give that offset for it.
 * @param blockDim This launch's own blocks. Without it, any offset that some launch has is sound.
 */
export function offsetFindings(
  { units, vectorCores }: Cores,
  { engineType, blockDimOffset: offset }: LaunchAttrs,
  blockDim: number | undefined,
): Diagnostic[] {
  if (offset === undefined || engineType === undefined) return [];
  const wrong = (message: string, fix?: string) => [
    error("wrong-offset", message, { variable: "blockDimOffset", fix }),
  ];
  if (engineType === 0)
    return offset === 0 ? [] : wrong(`On the AI cores, blockDimOffset must be 0, not ${offset}.`, "0");

  const split = (blocks: number) => splitBlocks(blocks, { aiCores: units, vectorCores });
  const most = split(MAX_BLOCK_DIM).offset;
  if (offset < units || offset > most) {
    const rule = `The vector cores take only the blocks that follow those of the ${counted(units, "AI core")}, so their blockDimOffset must be from ${units} to ${most}, not ${offset}.`;
    return wrong(
      `${rule} Leave out engineType and blockDimOffset, and give kernelType=mix, to see the calls.`,
    );
  }
  if (blockDim === undefined) return [];
  const whole = offset + blockDim;
  if (whole <= MAX_BLOCK_DIM && split(whole).offset === offset) return [];
  if (split(blockDim).offset === offset) {
    const { aiv } = split(blockDim);
    const message = `Each launch is given only its own blocks. Of ${blockDim}, the vector cores get ${aiv}.`;
    return [error("wrong-offset", message, { variable: "blockDim", fix: String(aiv) })];
  }
  const given = `${counted(blockDim, "block")} from block ${offset} end a launch of ${whole}`;
  if (whole > MAX_BLOCK_DIM) return wrong(`${given}, and one can have at most ${MAX_BLOCK_DIM}.`);
  const { aic, aiv } = split(whole);
  return wrong(
    `${given}. Of those, the vendor's formula gives ${aic} to the ${counted(units, "AI core")}, and the vector cores get blockDim=${aiv} blockDimOffset=${aic}.`,
  );
}
