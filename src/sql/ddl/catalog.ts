import type {
  AlterTableCmd,
  AlterTableStmt,
  ColumnDef,
  Constraint,
  CreateStmt,
  IndexStmt,
  Node,
  PartitionCmd,
  RangeVar,
  TypeName,
} from 'libpg-query';
import { refuse } from '../../schema/reading.ts';
import { describeValue } from '../../schema/values.ts';
import { lastName, stringsOf } from '../parse-tree.ts';
import type { Losses } from './losses.ts';
import { nameInList, nameOfRelation, Namespace } from './namespace.ts';
import type { DdlStatement } from './parse.ts';
import { unsupported, UserTypes } from './user-types.ts';

export interface SqlColumn {
  readonly name: string;
  readonly typeName: TypeName;
  notNull: boolean;
  /** An expression, or `sequence` for a serial or identity column. */
  default: Node | 'sequence' | undefined;
}

export interface SqlConstraint extends Constraint {
  /** The column that it was written on, if it was. */
  readonly column?: string;
  /** It came with the column's domain, so `VALUE` means that column. */
  readonly ofDomain?: boolean;
}

export interface SqlTable {
  name: string;
  readonly schema: string | undefined;
  readonly columns: Map<string, SqlColumn>;
  readonly constraints: SqlConstraint[];
  readonly indexes: IndexStmt[];
  partitionOf?: SqlTable;
}

const SERIALS = /^(?:small|big)?serial[248]?$/;

/** These say nothing about what a table holds. */
const IRRELEVANT = new Set([
  'AlterDatabaseSetStmt',
  'AlterDatabaseStmt',
  'AlterDefaultPrivilegesStmt',
  'AlterOwnerStmt',
  'AlterSeqStmt',
  'CommentStmt',
  'CreateExtensionStmt',
  'CreateSeqStmt',
  'CreatedbStmt',
  'GrantStmt',
  'TransactionStmt',
  'VariableSetStmt',
]);
/** These may make, change or remove tables in ways that are not worked out here. */
const UNFORESEEABLE = new Set([
  'AlterObjectSchemaStmt',
  'CallStmt',
  'CreateSchemaStmt',
  'CreateTableAsStmt',
  'DoStmt',
  'DropOwnedStmt',
  'DropStmt',
  'RenameStmt',
]);
const SKIPPED = new Set(['CopyStmt', 'CreateFunctionStmt', 'DefineStmt', 'InsertStmt', 'SelectStmt']);
const IRRELEVANT_ALTERATIONS =
  /^AT_(?:ChangeOwner|ClusterOn|ReplicaIdentity|ValidateConstraint|(?:En|Dis)able\w*(?:Trig|Rule)\w*|Set(?:Statistics|Storage|Compression|Options|RelOptions|TableSpace|AccessMethod|Identity))$/;

/** The tables and types that the statements have declared so far. */
export class Catalog {
  readonly tables: SqlTable[] = [];
  readonly types: UserTypes = new UserTypes();
  private readonly byName: Namespace<SqlTable> = new Namespace();
  /** Views and foreign tables, whose later statements are passed over with them. */
  private readonly skipped: Namespace<true> = new Namespace();
  private readonly losses: Losses;

  constructor(losses: Losses) {
    this.losses = losses;
  }

  apply({ node, opening }: DdlStatement): void {
    const [kind] = Object.keys(node);
    if (IRRELEVANT.has(kind) || this.changesNothing(node, opening) || this.types.apply(node, opening)) return;
    const view = viewIn(node);
    if (view !== undefined) this.skipped.add(nameOfRelation(view), true);
    if (view !== undefined || SKIPPED.has(kind)) {
      this.losses.differs(opening, 'views, functions, queries and data are skipped');
    } else if ('CreateStmt' in node) this.createTable(node.CreateStmt, opening);
    else if ('AlterTableStmt' in node) this.alterTable(node.AlterTableStmt, opening);
    else if ('IndexStmt' in node) this.table(node.IndexStmt.relation!, opening).indexes.push(node.IndexStmt);
    else if (subjectOf(node) !== undefined) this.losses.drops(opening, 'a trigger, rule or policy');
    else if ('AlterDomainStmt' in node) this.losses.drops(opening, 'a later change to a domain');
    else if (UNFORESEEABLE.has(kind)) unsupported(opening);
    else this.losses.differs(opening, 'statements that declare no table, type or rule are skipped');
  }

  find(relation: RangeVar): SqlTable | undefined {
    return this.byName.get(nameOfRelation(relation));
  }

  private table(relation: RangeVar, opening: string): SqlTable {
    return this.find(relation) ?? refuse(opening, `no table ${describeValue(relation.relname)} has been created`);
  }

  /** Scripts often begin by dropping what they go on to create. */
  private changesNothing(node: Node, opening: string): boolean {
    if ('CreateSchemaStmt' in node) return node.CreateSchemaStmt.schemaElts === undefined;
    if ('SelectStmt' in node) return opening.startsWith('SELECT pg_catalog.set_config(');
    const subject = subjectOf(node);
    if (subject !== undefined && !this.find(subject) && this.skipped.get(nameOfRelation(subject))) return true;
    const isBlank = this.tables.length === 0 && this.types.isEmpty;
    if ('AlterTableStmt' in node) return isBlank && /\bDROP\b|^ALTER TABLE ONLY /.test(opening);
    if (!('DropStmt' in node)) return false;
    const { removeType, objects = [] } = node.DropStmt;
    if (removeType !== 'OBJECT_TABLE') return isBlank;
    return objects.every((name) => 'List' in name && !this.byName.get(nameInList(name.List.items)));
  }

  private createTable(statement: CreateStmt, opening: string): void {
    const { relation, tableElts = [], inhRelations = [], partbound, ofTypename, if_not_exists } = statement;
    const { name, schema } = nameOfRelation(relation!);
    const place = `table ${describeValue(name)}`;
    if (if_not_exists && this.find(relation!)) return;
    if (tableElts.some((element) => 'TableLikeClause' in element)) {
      refuse(place, 'LIKE is not supported; list its columns');
    }
    const parents = inhRelations.map((parent) => this.table((parent as { RangeVar: RangeVar }).RangeVar, opening));
    const table: SqlTable = { name, schema, columns: new Map(), constraints: [], indexes: [] };
    if (!this.byName.add({ name, schema }, table)) refuse(place, 'it is created twice');
    this.tables.push(table);
    if (partbound) table.partitionOf = parents[0];
    else for (const parent of parents) this.inherit(table, parent);
    if (ofTypename) {
      const fields = this.types.composites.get(nameInList(ofTypename.names)) ?? refuse(place, 'its type is unknown');
      for (const field of fields) this.addElement(table, field);
    }
    const inherited = partbound ? parents[0].columns : new Map(table.columns);
    for (const element of tableElts) {
      const column = 'ColumnDef' in element && inherited.get(element.ColumnDef.colname!);
      if (column) this.constrain(table, partbound ? { ...column } : column, element.ColumnDef.constraints, false);
      else this.addElement(table, element);
    }
  }

  private inherit(table: SqlTable, parent: SqlTable): void {
    this.losses.differs(table.name, 'a table that inherits stands alone, so its parent does not show its rows');
    for (const [name, column] of parent.columns) if (!table.columns.has(name)) table.columns.set(name, { ...column });
    const isHandedDown = ({ contype, is_no_inherit }: SqlConstraint): boolean =>
      (contype === 'CONSTR_CHECK' || contype === 'CONSTR_NOTNULL') && !is_no_inherit;
    table.constraints.push(...parent.constraints.filter(isHandedDown));
  }

  private addElement(table: SqlTable, element: Node): void {
    if ('ColumnDef' in element) this.addColumn(table, element.ColumnDef);
    else if ('Constraint' in element) table.constraints.push(element.Constraint);
  }

  private addColumn(table: SqlTable, { colname: name = '', typeName, constraints, collClause }: ColumnDef): void {
    const place = `${table.name}.${name}`;
    if (table.columns.has(name)) refuse(`table ${describeValue(table.name)}`, `${describeValue(name)} appears twice`);
    const domain = this.types.domainOf(typeName!);
    const isSerial = SERIALS.test(lastName(typeName!.names));
    const column: SqlColumn = {
      name,
      typeName: domain?.typeName ?? typeName!,
      notNull: isSerial,
      default: isSerial ? 'sequence' : undefined,
    };
    table.columns.set(name, column);
    if (collClause ?? domain?.collClause)
      this.losses.differs(place, 'text is ordered by code point, whatever its collation');
    this.constrain(table, column, domain?.constraints, true);
    this.constrain(table, column, constraints, false);
  }

  private constrain(table: SqlTable, column: SqlColumn, nodes: Node[] | undefined, ofDomain: boolean): void {
    for (const node of nodes ?? []) {
      const constraint = (node as { Constraint: Constraint }).Constraint;
      const previous = table.constraints.at(-1);
      switch (constraint.contype) {
        case 'CONSTR_NOTNULL':
          column.notNull = true;
          break;
        case 'CONSTR_DEFAULT':
          column.default = constraint.raw_expr;
          break;
        case 'CONSTR_IDENTITY':
          column.notNull = true;
          column.default = 'sequence';
          break;
        case 'CONSTR_GENERATED':
          this.losses.drops(`${table.name}.${column.name}`, 'GENERATED ALWAYS AS');
          break;
        case 'CONSTR_ATTR_NOT_ENFORCED':
          if (previous) previous.is_enforced = false;
          break;
        case 'CONSTR_PRIMARY':
        case 'CONSTR_UNIQUE':
        case 'CONSTR_CHECK':
        case 'CONSTR_FOREIGN':
          table.constraints.push({ ...constraint, column: column.name, ofDomain });
          break;
        default:
        // NULL and ENFORCED restate the default, and when a rule is checked does not change what can be stored.
      }
    }
  }

  private alterTable({ relation, cmds = [], missing_ok, objtype }: AlterTableStmt, opening: string): void {
    if (objtype === 'OBJECT_INDEX' || objtype === 'OBJECT_SEQUENCE') return;
    const commands = cmds
      .map((node) => (node as { AlterTableCmd: AlterTableCmd }).AlterTableCmd)
      .filter(({ subtype }) => !IRRELEVANT_ALTERATIONS.test(subtype!));
    if (missing_ok && !this.find(relation!)) return;
    for (const command of commands) this.alter(this.table(relation!, opening), command, opening);
  }

  private alter(table: SqlTable, { subtype, name = '', def, missing_ok }: AlterTableCmd, opening: string): void {
    // A partition that was declared as one has no columns of its own.
    if (table.partitionOf !== undefined && name !== '') return;
    const column = (): SqlColumn => table.columns.get(name) ?? refuse(opening, `no column ${describeValue(name)}`);
    switch (subtype) {
      case 'AT_AddColumn':
      case 'AT_AddConstraint':
        if (!(missing_ok && 'ColumnDef' in def! && table.columns.has(def.ColumnDef.colname!)))
          this.addElement(table, def!);
        break;
      case 'AT_ColumnDefault':
        column().default = def;
        break;
      case 'AT_AddIdentity':
        column().default = 'sequence';
        break;
      case 'AT_SetNotNull':
      case 'AT_DropNotNull':
        column().notNull = subtype === 'AT_SetNotNull';
        break;
      case 'AT_AttachPartition': {
        const partition = this.find((def as { PartitionCmd: PartitionCmd }).PartitionCmd.name!);
        // A foreign table may be a partition too.
        if (partition !== undefined) partition.partitionOf = table;
        break;
      }
      case 'AT_EnableRowSecurity':
      case 'AT_ForceRowSecurity':
        this.losses.drops(table.name, 'row level security');
        break;
      default:
        unsupported(opening);
    }
  }
}

/** The columns that a key, unique or foreign key constraint lists, or the one that it was written on. */
export function constrainedColumns({ column, keys, fk_attrs }: SqlConstraint): string[] {
  return column === undefined ? stringsOf(keys ?? fk_attrs) : [column];
}

function viewIn(node: Node): RangeVar | undefined {
  if ('ViewStmt' in node) return node.ViewStmt.view;
  if ('CreateForeignTableStmt' in node) return node.CreateForeignTableStmt.base!.relation;
  const isView = 'CreateTableAsStmt' in node && node.CreateTableAsStmt.objtype === 'OBJECT_MATVIEW';
  return isView ? node.CreateTableAsStmt.into!.rel : undefined;
}

/** The table or view that an alteration, index, trigger, rule or policy is for. */
function subjectOf(node: Node): RangeVar | undefined {
  if ('AlterTableStmt' in node) return node.AlterTableStmt.relation;
  if ('IndexStmt' in node) return node.IndexStmt.relation;
  if ('CreateTrigStmt' in node) return node.CreateTrigStmt.relation;
  if ('RuleStmt' in node) return node.RuleStmt.relation;
  return 'CreatePolicyStmt' in node ? node.CreatePolicyStmt.table : undefined;
}
