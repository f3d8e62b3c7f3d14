/** What becomes of one unit under a setting. */
export type UnitState = "effective" | "wasted" | "unrestricted" | "off";

/** A vendor-neutral drawing of a device, with one cell for each unit. */
export interface ChipView<Cell> {
  /** What a group and a row are, in the singular: "die" and "engine". */
  readonly groupName: string;
  readonly rowName: string;
  /** For groups that are not one of the numbered kind, by index: NVIDIA's "remainder". */
  readonly groupTitles?: Readonly<Record<number, string>>;
  /** 2 where neighbouring cells can only be switched together, else 1. */
  readonly cellsPerPair: number;
  /** Indexed `[group][row][run][cell]`. */
  readonly groups: readonly (readonly (readonly (readonly Cell[])[])[])[];
}
