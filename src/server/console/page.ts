import { type Content, markup } from '../drawing/markup.ts';
import { SCRIPT } from './script.ts';
import { CONSOLE_STYLE } from './style.ts';
import type { View } from './view.ts';
import { membersView } from './views/members.ts';
import { skewView } from './views/skew.ts';
import { sqlView } from './views/sql.ts';
import { tablesView } from './views/tables.ts';
import { trafficView } from './views/traffic.ts';
import { whyView } from './views/why.ts';

export const VIEWS: readonly View[] = [membersView, skewView, tablesView, trafficView, sqlView, whyView];

const LINKS = VIEWS.map(
  ({ id, title, refreshMs }) => markup`<a href="#${id}" data-refresh="${refreshMs ?? ''}">${title}</a>`,
);

// Its addresses are relative, so that it also works under a proxy's prefix.
const PAGE = markup`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>firngrid console</title>
<link rel="icon" href="console/icon.svg">
<link rel="stylesheet" href="console/style.css">
<script src="console/script.js" defer></script>
</head>
<body>
<header><h1>firngrid<small>console</small></h1><nav>${LINKS}</nav></header>
<noscript>The console needs JavaScript.</noscript>
<p id="trouble" role="alert" hidden></p>
<form id="gate" class="controls fields" hidden><label><span>A token, or the cluster’s secret</span><input type="password" name="token" autocomplete="off" required></label><button>Open</button></form>
<main id="view"></main>
</body>
</html>
`.source;

const ICON =
  '<svg xmlns="http://www.w3.org/2000/svg" viewBox="-8 -8 16 16"><path d="M0-7V7M-6-3.5L6 3.5M-6 3.5L6-3.5" stroke="#2563b8" stroke-width="2" stroke-linecap="round"/></svg>';

/** By path. They are the same on every node, and tell nothing about the cluster. */
export const FILES: ReadonlyMap<string, readonly [type: string, body: string]> = new Map([
  ['/', ['text/html', PAGE]],
  ['/console', ['text/html', PAGE]],
  ['/console/script.js', ['text/javascript', SCRIPT]],
  ['/console/style.css', ['text/css', CONSOLE_STYLE]],
  ['/console/icon.svg', ['image/svg+xml', ICON]],
]);

/** A view as the script wants it. Users' text has its quotes escaped, so only real attributes match. */
export function fragmentOf(content: Content): string {
  return markup`${content}`.source.replaceAll(' style="', ' data-style="');
}
