import type { ColumnModel, ColumnType } from '../schema/model.ts';
import { ArenaColumn } from './arena-column.ts';
import { NumberColumn } from './number-column.ts';

export type Column = NumberColumn | ArenaColumn;

export function livesInArena({ kind }: ColumnType): boolean {
  return kind === 'text' || kind === 'id' || kind === 'uuid' || kind === 'json' || kind === 'bytes';
}

export function createColumn({ type, nullable }: ColumnModel): Column {
  if (livesInArena(type)) return new ArenaColumn(type.kind !== 'bytes');
  return new NumberColumn(type.kind === 'float', nullable);
}
