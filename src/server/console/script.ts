/**
 * The console's only script. The node draws every view, so this just fetches them and sends forms. The policy allows
 * no `style` attribute, so the pictures' positions arrive as `data-style`.
 */
export const SCRIPT: string = `'use strict';
const drawn = window.trustedTypes?.createPolicy('firngrid', { createHTML: (html) => html });
const [main, trouble, gate] = ['view', 'trouble', 'gate'].map((id) => document.getElementById(id));
const links = [...document.querySelectorAll('nav a')];
const drafts = new Map();
let token = sessionStorage.getItem('token');
let link, asking, timer, shown;

function put(target, html) {
  const offsets = [...target.querySelectorAll('.scrolls')].map((each) => [each.scrollLeft, each === document.activeElement]);
  target.innerHTML = drawn?.createHTML(html) ?? html;
  for (const each of target.querySelectorAll('[data-style]')) each.style.cssText = each.dataset.style;
  for (const each of target.querySelectorAll('textarea')) each.value = drafts.get(each.id) ?? '';
  target.querySelectorAll('.scrolls').forEach((each, at) => {
    each.scrollLeft = offsets[at]?.[0] ?? 0;
    if (offsets[at]?.[1]) each.focus({ preventScroll: true });
  });
}

function complain(text) {
  trouble.textContent = text;
  trouble.hidden = text === '';
}

async function ask(target, fields = {}) {
  clearTimeout(timer);
  asking?.abort();
  const { signal } = (asking = new AbortController());
  const headers = { 'x-firngrid-console': '1', ...(token && { authorization: 'Bearer ' + token }) };
  try {
    const body = new URLSearchParams(fields);
    const response = await fetch('console/' + link.hash.slice(1), { method: 'POST', headers, body, signal });
    const text = await response.text();
    const isRefused = response.status === 401 || response.status === 403;
    gate.hidden = !isRefused;
    complain(response.ok || (isRefused && !token) ? '' : text);
    if (response.status === 401) main.replaceChildren();
    else if (!response.ok && target !== main) target.replaceChildren();
    else if (response.ok && (target !== main || text !== shown)) put(target, text);
    if (target === main) shown = response.ok ? text : undefined;
    if (isRefused) return;
  } catch (error) {
    if (signal.aborted) return;
    complain('This node does not answer, so what is shown may be out of date.');
  } finally {
    if (!signal.aborted) target.removeAttribute('aria-busy');
  }
  if (link.dataset.refresh) timer = setTimeout(refresh, Number(link.dataset.refresh));
}

function refresh() {
  if (document.hidden || !getSelection().isCollapsed) timer = setTimeout(refresh, 500);
  else ask(main);
}

function open() {
  link = links.find((each) => each.hash === location.hash) ?? links[0];
  for (const each of links) each.ariaCurrent = each === link ? 'page' : null;
  main.replaceChildren();
  shown = undefined;
  ask(main);
}

addEventListener('hashchange', open);
gate.addEventListener('submit', (event) => {
  event.preventDefault();
  token = String.fromCharCode(...new TextEncoder().encode(gate.elements.token.value));
  sessionStorage.setItem('token', token);
  gate.reset();
  open();
});
main.addEventListener('submit', (event) => {
  event.preventDefault();
  const target = document.getElementById(event.target.dataset.into);
  if (target.hasAttribute('aria-busy')) return;
  target.setAttribute('aria-busy', 'true');
  ask(target, new FormData(event.target, event.submitter));
});
main.addEventListener('change', async ({ target }) => {
  if (!target.matches('select')) return;
  await ask(main, { [target.name]: target.value });
  main.querySelector('select')?.focus();
});
main.addEventListener('input', ({ target }) => drafts.set(target.id, target.value));
main.addEventListener('keydown', ({ key, ctrlKey, metaKey, target }) => {
  if (key === 'Enter' && (ctrlKey || metaKey)) target.form?.requestSubmit();
});
open();
`;
