import type { TableView } from '../../plan/view.ts';
import type { Link } from '../link/link.ts';
import { TableReader } from '../reads/table-reader.ts';
import { TableShapes } from '../reads/table-shapes.ts';
import { uniqueValueReader } from '../reads/unique-values.ts';
import { RowChanger } from './row-changer.ts';
import { rowDecoder, type RowDecoder } from './row-encoder.ts';
import { RowWriter } from './row-writer.ts';

/** What one table's calls share, in transactions and outside them. Writers compile code, so they are made on demand. */
export class TableParts {
  readonly view: TableView;
  readonly shapes: TableShapes;
  readonly reader: TableReader;
  readonly readUnique: ReturnType<typeof uniqueValueReader>;
  private readonly link: Link;
  private rowWriter: RowWriter | undefined = undefined;
  private rowChanger: RowChanger | undefined = undefined;
  private rowDecoder: RowDecoder | undefined = undefined;

  constructor(link: Link, view: TableView) {
    this.link = link;
    this.view = view;
    this.shapes = new TableShapes(view);
    this.reader = new TableReader(link, view, this.shapes);
    this.readUnique = uniqueValueReader(view.table);
  }

  get writer(): RowWriter {
    return (this.rowWriter ??= new RowWriter(this.link.host, this.view));
  }

  get changer(): RowChanger {
    return (this.rowChanger ??= new RowChanger(this.view, this.decode));
  }

  get decode(): RowDecoder {
    return (this.rowDecoder ??= rowDecoder(this.view));
  }
}
