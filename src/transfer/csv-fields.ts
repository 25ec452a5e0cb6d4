// A spreadsheet runs a cell that begins with one of these signs, also after spaces. Where it separates with
// semicolons, a cell may begin in the middle of a field. Text that already has apostrophes there gets one more, so
// that taking one away is always right.
const FORMULA = String.raw`'*(?:[\t\r\n]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20])`;
const UNESCAPED = new RegExp(`(?<=^|;)(?=${FORMULA})`, 'g');
const ESCAPED = new RegExp(`(?<=^|;)'(?=${FORMULA})`, 'g');
const SUSPECT = /^[\s'=+\-@\uff0b-\uff20]|;/;

/** Any separator that a reader may take, and what one may trim. */
const NEEDS_QUOTES = /[",;|\t\r\n]|^\s|\s$|^$/;

export function csvField(text: string): string {
  return NEEDS_QUOTES.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

export function escapeFormulas(text: string): string {
  return SUSPECT.test(text) ? text.replace(UNESCAPED, "'") : text;
}

export function unescapeFormulas(text: string): string {
  return text.includes("'") ? text.replace(ESCAPED, '') : text;
}
