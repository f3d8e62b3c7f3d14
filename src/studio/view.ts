import type { FunctionComponent } from "preact";
import type { Fields } from "./link.ts";

/** A worked example for the gallery. */
export interface Example {
  readonly title: string;
  /** One short sentence on what it shows. */
  readonly summary: string;
  /** Over its view's defaults. */
  readonly fields: Fields;
}

/** One tab of the page. */
export interface View {
  readonly id: string;
  readonly title: string;
  /** The question that it answers. */
  readonly question: string;
  /** All the fields that it reads. Links hold their names and values, so neither may change its meaning. */
  readonly defaults: Fields;
  readonly examples: readonly Example[];
  readonly Component: FunctionComponent;
}
