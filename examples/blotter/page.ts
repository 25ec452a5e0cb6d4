import { connect, type Live, skip } from 'firngrid/client';
import trading from 'firngrid/schema/trading';
import { cell, element, renderer } from './table.ts';

/** Filled in by main.ts as it bundles the page. */
declare const NODE_URLS: string[];

const SHOWN_TRADES = 25;

const [deskChoice, status, problem] = [element<HTMLSelectElement>('desk'), element('status'), element('problem')];
const amounts = new Intl.NumberFormat('en-GB', { maximumFractionDigits: 0 });
const times = new Intl.DateTimeFormat('en-GB', { timeStyle: 'medium' });

/** Decimals are strings, which `Intl` formats without rounding them to floats first. */
const amount = (decimal: string): string => amounts.format(decimal as Intl.StringNumericLiteral);

function onError(error: Error): void {
  problem.textContent = error.message;
}

const grid = await connect(NODE_URLS, { schema: trading }).catch((error: Error) => {
  onError(error);
  throw error;
});
const { book, trade, leg } = grid.tables;
let subscriptions: Live<unknown>[] = [];

function showStatus(): void {
  const state = subscriptions.find((live) => live.state !== 'live')?.state ?? 'live';
  status.textContent = status.className = state;
}

function cancelButton(id: number): HTMLElement {
  const button = Object.assign(document.createElement('button'), {
    textContent: 'Cancel',
    ariaLabel: `Cancel trade ${id}`,
  });
  button.addEventListener('click', () => {
    problem.textContent = '';
    trade.update(id, { status: 'cancelled' }, { if: { status: { ne: 'settled' } } }).catch(onError);
  });
  return button;
}

/** With no name, every desk. */
function watchDesk(name: string): void {
  const desk = name || skip;
  for (const live of subscriptions) void live.close();

  const trades = trade.watch({
    where: { book: { desk } },
    orderBy: [{ tradedAt: 'desc' }, { id: 'desc' }],
    limit: SHOWN_TRADES,
    with: { book: true, counterparty: { with: { parent: true } }, legs: { with: { instrument: true }, limit: 1 } },
    onError,
  });
  renderer(trades, element('trades'), ({ id, tradedAt, book: booked, counterparty, legs, status: stage }) => {
    const first = legs.at(0);
    return [
      cell(String(id), 'number'),
      cell(times.format(tradedAt)),
      cell(booked.name),
      cell(counterparty.name),
      cell(counterparty.parent?.rating ?? '–'),
      cell(first?.instrument.name ?? '–'),
      cell(first?.side ?? '–'),
      cell(first ? `${amount(first.notional)} ${first.instrument.currencyCode}` : '–', 'number'),
      cell(stage, stage),
      cell(stage === 'booked' || stage === 'confirmed' ? cancelButton(id) : ''),
    ];
  });

  const exposure = leg.watchAggregate({
    where: { trade: { status: { in: ['booked', 'confirmed'] }, book: { desk } } },
    groupBy: { group: 'trade.counterparty.parent.name', currency: 'instrument.currencyCode' },
    select: { notional: { sum: 'notional' }, largest: { max: 'notional' } },
    onError,
  });
  renderer(exposure, element('exposure'), ({ group, currency, notional, largest }) => [
    cell(group ?? 'No group'),
    cell(`${amount(notional)} ${currency}`, 'number'),
    cell(amount(largest ?? '0'), 'number'),
  ]);

  subscriptions = [trades, exposure];
  for (const live of subscriptions) live.subscribe(showStatus);
  showStatus();
}

book.watchAggregate({ groupBy: ['desk'], onError }, (desks) => {
  const chosen = deskChoice.value;
  const options = desks.map(({ desk }) => new Option(desk, desk, false, desk === chosen));
  deskChoice.replaceChildren(new Option('All desks', ''), ...options);
  if (deskChoice.value !== chosen) watchDesk('');
});
deskChoice.addEventListener('change', () => watchDesk(deskChoice.value));
watchDesk('');
