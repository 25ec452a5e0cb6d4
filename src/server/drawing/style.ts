import { type Markup, markup } from './markup.ts';

export const STYLE: Markup = markup`
:root {
  color-scheme: light dark;
  --page: #f6f7f9; --card: #fff; --ink: #18212c; --soft: #566272; --rule: #dde2e9; --wash: #eef1f5;
  --blue: #2563b8; --sky: #8fbcec; --amber: #dd8a12; --violet: #8459c9; --green: #1d7a4c; --red: #c22f2f; --grey: #929dab;
  --warning: #fdf3e0;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #10151c; --card: #19202a; --ink: #e6ebf2; --soft: #a0acbb; --rule: #303a48; --wash: #252e3b;
    --blue: #62a4f5; --sky: #39608f; --amber: #f0a93c; --violet: #b08cf0; --green: #55c48c; --red: #ff8078; --grey: #748193;
    --warning: #33290f;
  }
}
.blue { --tone: var(--blue) } .sky { --tone: var(--sky) } .amber { --tone: var(--amber) } .grey { --tone: var(--grey) }
.violet { --tone: var(--violet) } .green { --tone: var(--green) } .red { --tone: var(--red) }

* { box-sizing: border-box }
body {
  max-width: 1120px; margin: 0 auto; padding: 32px clamp(12px, 3vw, 32px) 48px; overflow-wrap: anywhere;
  background: var(--page); color: var(--ink); font: 15px/1.5 system-ui, sans-serif;
}
h1 { margin: 0; font-size: clamp(22px, 5vw, 32px); line-height: 1.25 }
h2 { margin: 48px 0 8px; font-size: 21px }
p { max-width: 90ch; margin: 8px 0 16px }
header p, small, th, .legend, .chart, summary { color: var(--soft) }
header p { margin: 4px 0 }
small { display: block; font-size: 12.5px }
a { color: var(--blue) }
mark { padding: 1px 4px; margin: 0 -4px; border-radius: 4px; background: var(--warning); color: var(--ink); font-weight: 600 }
nav { display: flex; flex-wrap: wrap; gap: 4px 18px; margin-top: 20px; font-size: 14px }
summary { margin-top: 10px; cursor: pointer; font-size: 14px }
strong, .failed { color: var(--red) }
.passed { color: var(--green) }

figure, .headlines > div { padding: 16px clamp(10px, 2vw, 16px); border: 1px solid var(--rule); border-radius: 10px; background: var(--card) }
figure { margin: 16px 0; break-inside: avoid }
figcaption { display: flex; flex-wrap: wrap; gap: 4px 8px; align-items: center; margin-bottom: 10px; font-weight: 600 }
.badge {
  display: inline-block; padding: 0 8px; border: 1px solid; border-radius: 10px; white-space: nowrap;
  color: var(--soft); font-size: 11.5px; font-weight: 500;
}
.badge.run { color: var(--green) }
.badge.computed { color: var(--violet) }
.headlines { display: grid; grid-template-columns: repeat(auto-fit, minmax(230px, 1fr)); gap: 12px; margin: 20px 0 16px }
.headlines > div { display: grid; grid-row: span 4; grid-template-rows: subgrid; gap: 0 }
.headlines dt { font-size: 14px }
.headlines dd { margin: 0 }
.headlines .value { font-size: 26px; font-weight: 700 }
.headlines .badge { margin-top: 8px }
.warnings { margin: 16px 0; padding: 0; list-style: none }
.warnings li { margin: 6px 0; padding: 8px 14px; border-left: 4px solid var(--amber); border-radius: 4px; background: var(--warning) }

.scrolls { overflow-x: auto }
table { width: 100%; border-collapse: collapse; font-size: 14px; font-variant-numeric: tabular-nums }
th, td { padding: 6px clamp(4px, 1vw, 10px); border-bottom: 1px solid var(--rule); overflow-wrap: normal }
tbody tr:last-child td { border-bottom: 0 }
th { vertical-align: bottom; font-size: 12.5px; font-weight: 500 }
th:first-child, td:first-child { padding-left: 4px }
.text { text-align: left }
td:has(.long) { min-width: 12em }
.long { overflow-wrap: anywhere }
.number { text-align: right }
td.number { white-space: nowrap }
.bar { display: block; width: clamp(56px, 11vw, 140px); height: 6px; margin: 2px 0 0 auto; border-radius: 2px; background: var(--wash) }
.legend { display: flex; flex-wrap: wrap; gap: 2px 16px; margin: 0 0 8px; padding: 0; list-style: none; font-size: 13px }
.legend i, .swatch { display: inline-block; width: 10px; height: 10px; margin-right: 6px; border-radius: 2px; background: var(--tone) }

svg [class] { fill: var(--tone) }
svg .line, svg .rule, svg .route { fill: none; vector-effect: non-scaling-stroke }
svg .line { stroke: var(--tone); stroke-linecap: round; stroke-linejoin: round }
svg .event { stroke-dasharray: 3 4 }
svg .rule { stroke: var(--rule) }
.chart { margin: 0 28px 12px 70px; font-size: 12px; white-space: nowrap }
.plot { position: relative; height: 200px; margin-top: 16px }
.strips .plot { height: 72px }
.plot svg { display: block; width: 100%; height: 100%; overflow: visible }
.levels span { position: absolute; right: calc(100% + 8px); transform: translateY(-50%) }
.ticks { position: relative; height: 18px; margin-top: 10px }
.marks .ticks:empty { display: none }
.marks .ticks { margin: 0; color: var(--ink); font-weight: 600 }
.ticks span { position: absolute; transform: translateX(-50%) }

.snowflake { display: block; margin: 0 auto }
svg .route { stroke: var(--grey); stroke-width: 1.2; marker-end: url(#arrow) }
svg .cycle { stroke-dasharray: 4 3; marker-end: none; marker-start: url(#arrow) }
.box { height: 100%; padding: 5px 8px; border: 1px solid var(--rule); border-radius: 6px; background: var(--page); line-height: 17px }
.box b, .box small { display: block; overflow: hidden; text-overflow: ellipsis; white-space: nowrap }
.box b { font-size: 13.5px }
.box i { display: block; height: 5px; background: var(--rule) }
.box > i { margin-top: 3px }
.box i i { background: var(--amber) }
.box.fact { padding-top: 9px; border: 0; background: var(--blue) }
.box.fact * { color: var(--card) }
.beside { display: flex; flex-wrap: wrap; gap: 16px 48px; align-items: center; justify-content: center }
.beside .scrolls { flex: 1 1 280px; max-width: 480px }
.ring { width: 300px; max-width: 100% }
.ring text { fill: var(--soft); font-size: 14px; text-anchor: middle }
.ring text.large { fill: var(--ink); font-size: 22px; font-weight: 600 }
`;
