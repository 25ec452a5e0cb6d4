import { STYLE } from '../drawing/style.ts';

export const CONSOLE_STYLE: string = `${STYLE.source}
[hidden] { display: none !important }
body { padding-top: 20px }
h1 { font-size: 22px }
h1 small { display: inline; margin-left: 8px; font-size: 14px; font-weight: 400 }
nav { gap: 0 4px; margin: 12px 0 20px; border-bottom: 1px solid var(--rule) }
nav a { padding: 8px 10px; border-bottom: 2px solid transparent; color: var(--soft); text-decoration: none }
nav a:hover, nav a[aria-current] { color: var(--ink) }
nav a[aria-current] { border-color: var(--blue) }
#trouble { padding: 8px 14px; max-width: none; border-left: 4px solid var(--red); border-radius: 4px; background: var(--warning) }
[aria-busy] { min-height: 4px; border-top: 2px solid var(--blue); opacity: 0.5 }
.headlines { grid-template-columns: repeat(auto-fit, minmax(min(230px, 45%), 1fr)) }
.headlines > div { grid-row: span 3 }
.headlines .value { font-size: clamp(20px, 5vw, 26px) }
.strips .plot { height: 110px }
figure p { margin: 4px 0 }
td small { white-space: nowrap }

input, select, textarea, button { max-width: 100%; padding: 7px 10px; border: 1px solid var(--grey); border-radius: 6px; background: var(--card); color: inherit; font: inherit }
button { padding-inline: 18px; border-color: var(--blue); background: var(--blue); color: var(--card); font-weight: 600; cursor: pointer }
button.plain { background: var(--card); color: var(--blue) }
textarea { display: block; width: 100%; margin-top: 6px; resize: vertical }
textarea, pre, code { font: 13.5px/1.5 ui-monospace, monospace }
pre { margin: 0; white-space: pre-wrap }
label { color: var(--soft); font-size: 14px }
.controls { display: flex; flex-wrap: wrap; gap: 10px; align-items: center; margin: 10px 0 16px }
.fields { align-items: end }
.fields label { display: grid; grid-template-columns: minmax(0, 1fr); flex: 0 1 220px; min-width: 0 }
.fields input, .fields select, .fields button { height: 38px }
.fields input, .fields select { color: var(--ink) }
.null { color: var(--soft) }

.path, .path li { display: flex; flex-wrap: wrap; gap: 6px 8px; align-items: center }
.path { margin: 8px 0 0; padding: 0; list-style: none; font-size: 14px }
.step { padding: 4px 10px; border: 1px solid var(--amber); border-radius: 6px; background: var(--page) }
.step.fact { border-color: var(--blue); background: var(--blue); color: var(--card) }
.via { color: var(--soft); font-size: 13px }
`;
