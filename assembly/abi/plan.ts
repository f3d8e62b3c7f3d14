export enum PartitionerKind {
  Amd = 1,
  Groups = 2,
  Ceilings = 3,
  /** As `Groups`, but whoever gets the remainder gets a group too. */
  JoinedGroups = 4,
}

/** What is known of the tenants to come, and so which way a share is rounded. */
export enum PlanMode {
  /** All tenants are known, so a share is rounded up where there is room. */
  Plan = 0,
  /** The same, but `units` are rounded like shares, and nothing is too much. */
  Nearest = 1,
  /** More may come, so a share is rounded down until equal ones fill the GPU. */
  Lease = 2,
}

export enum AskKind {
  /** No slice: the tenant only needs a GPU with room for its memory. */
  Whole = 0,
  /** At least this many effective units. */
  Units = 1,
  /** This fraction of the unmasked device, or as near as rounding allows. */
  Share = 2,
  Rest = 3,
}

export enum PlanOutcome {
  Planned = 0,
  /** Even with every share at its smallest, the tenants do not fit. */
  NoRoom = 1,
  /** The asks would not fit even if slices could have any size. */
  Oversubscribed = 2,
}
