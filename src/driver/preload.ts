// The variables that `native/preload/src/settings.rs` reads.
import { invalidArgument } from "../base/errors.ts";
import { quote } from "../base/text.ts";

export const PRELOAD_FILE = "libcoremask-preload.so";
export const ACCOUNT = "COREMASK_ACCOUNT";

/** `LD_PRELOAD` splits at spaces and colons. */
export const isPreloadable = (path: string): boolean => /^\/[^\s:\p{Cc}]+$/u.test(path);

export interface Preload {
  /** From `findPreload`. This and `account` are absolute, and as the program sees them. */
  readonly library: string;
  /** A file that all the lease's processes can write, and that no other lease uses. Needed for a cap. */
  readonly account?: string | undefined;
  /** The variables that the program would otherwise get. */
  readonly env?: Readonly<Record<string, string | undefined>>;
}

/** What the lease has of one card. */
export interface PreloadedCard {
  /** Undefined stands for every card that the program sees. */
  readonly card: string | undefined;
  readonly memory?: number | undefined;
  readonly [field: string]: string | number | undefined;
}

export function preloadEnvironment(
  variable: string,
  cards: readonly PreloadedCard[],
  { library, account, env = {} }: Preload,
): Record<string, string> {
  if (!isPreloadable(library))
    throw invalidArgument(
      `LD_PRELOAD cannot name ${quote(library)}. It needs an absolute path with no space or colon. For a plan, copy the library to one, and give that with --preload.`,
    );
  const isCapped = cards.some(({ memory }) => memory !== undefined);
  if (isCapped && account === undefined) throw invalidArgument("A memory cap needs an account file.");
  const fieldsOf = (card: PreloadedCard) =>
    Object.entries(card).flatMap(([name, value]) => (value === undefined ? [] : [`${name}=${value}`]));
  // The library calls the driver directly, so the user's own come first. An outer lease's copy is replaced.
  const others = (env.LD_PRELOAD ?? "").split(/[ :]/).filter((path) => path && !path.endsWith(PRELOAD_FILE));
  return {
    LD_PRELOAD: [...others, library].join(":"),
    [variable]: [
      ...new Set(cards.map((card) => fieldsOf({ ...card, card: card.card ?? "any" }).join(","))),
    ].join(";"),
    ...(isCapped && { [ACCOUNT]: String(account) }),
  };
}
