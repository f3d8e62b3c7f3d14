// A tool's description of GPUs, in a place that is meant for other text.
import type { Device } from "../model/device.ts";
import { importDevices, resolveDevices } from "../vendors/devices.ts";
import { vendors } from "../vendors/registry.ts";
import { attempt } from "./outcome.ts";

/** The GPUs that a text lists, if it is such a listing. */
export const listedIn = (text: string): readonly Device[] | undefined =>
  attempt(() => resolveDevices(importDevices(text).devices)).value;

/**
 * Whether an editor has no use for the text. JSON may be meant for a scenario's `device`, and a card's bare name for a
 * comment.
 */
export const isOnlyListing = (text: string): boolean =>
  !/^[\w ()-]*$/.test(text.trim()) &&
  !/^\s*[[{]\s*["{]/.test(text) &&
  !vendors.some(({ explainer }) => explainer.settings.some((name) => text.includes(`${name}=`))) &&
  listedIn(text) !== undefined;
