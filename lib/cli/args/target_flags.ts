import { type Flag, repeatable, text } from "./flags.ts";

export const targetsFileFlag: Flag<string[] | undefined> = repeatable(
  text("FILE", "Read the targets from here, and not from setup's copy or the project's file"),
);
