/** The name of a number in a table of codes, such as `ASK`. */
export function nameIn(codes: Readonly<Record<string, number>>, code: unknown): string | undefined {
  return Object.keys(codes).find((name) => codes[name] === code);
}
