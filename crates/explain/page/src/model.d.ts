// What the page is given. `src/model.rs` makes it, and says what each field means.

/** A file's place in `files`, and a line's number. */
export type SourcePlace = [number, number];

export interface Page {
  function: string;
  target: string;
  level: string;
  version: string;
  is_forced: boolean;
  files: { name: string; lines: FileLine[] }[];
  lines: [text: string, origin: number][];
  stages: Stage[];
  allocation: Allocation;
  loops: [origin: number, outcome: string][];
  frame: { size: number; notes: string[]; areas: Area[] };
  assembly: (number | null)[];
  bytes: number;
  control: Sheet[];
  values: Sheet[];
}

export interface FileLine {
  number: number;
  text: string;
  source?: SourcePlace;
}

export type Form = "graph" | "machine" | "assembly";

export interface Stage {
  pass: string;
  form: Form;
  runs: [first: number, count: number][];
  hunks: [before: number, beforeEnd: number, after: number, afterEnd: number][] | null;
}

export type Range = [lane: number, value: number, first: number, last: number];

export interface Allocation {
  lanes: { name: string; kind: "scratch" | "saved" | "slot" }[];
  limits: [number, number];
  rows: Row[];
  ranges: Range[];
  values: { origins: number[]; name?: number }[];
}

export interface Row {
  block?: { number: number; frequency: number };
  pressure: [number, number, number, number];
  reads?: number[];
  clobbers?: number[];
  reasons?: Reason[];
  perm?: number;
}

export interface Reason {
  kind: string;
  value?: number;
  brief: string;
  full: string;
}

export interface Area {
  kind: string;
  name: string;
  address: string;
  bytes: number;
  values: number[];
}

export interface Sheet {
  title: string;
  parent: number | null;
  width: number;
  height: number;
  nodes: Box[];
  edges: { kind: string; from: number; to: number; label?: string; points: number[] }[];
}

export interface Box {
  kind: string;
  lines: string[];
  bounds: [left: number, top: number, width: number, height: number];
  origin?: number;
  block?: number;
  frequency?: number;
  depth?: number;
  opens?: number;
}

/** What the user has clicked, and all that belongs with it. */
export interface Selection {
  origins: number[];
  /** A value of the machine code. */
  value?: number;
  /** A value of the graph. */
  name?: number;
  /** A row of the allocation. */
  row?: number;
}

/** Where in a view to go. Without either, a view goes to the selection. */
export interface Destination {
  stage?: number;
  row?: number;
}

/** One tab of the page. */
export interface View {
  element: HTMLElement;
  /** Draws it again, since the selection has changed. */
  refresh(): void;
  reveal(destination: Destination): void;
  /** Goes to the next line that has `text`, and says whether there is one. */
  find?(text: string): boolean;
  /** How to read it, for the side panel while nothing is selected. */
  guide(): Node[];
}
