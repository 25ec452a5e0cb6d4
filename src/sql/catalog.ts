import type {
  AlterEnumStmt,
  AlterTableCmd,
  AlterTableStmt,
  ColumnDef,
  Constraint,
  CreateDomainStmt,
  CreateStmt,
  IndexStmt,
  Node,
  RangeVar,
  TypeName,
} from 'libpg-query';
import { refuse } from '../schema/reading.ts';
import { describeValue } from '../schema/values.ts';
import type { Losses } from './losses.ts';
import { lastName, type Statement, stringsOf } from './parse.ts';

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
  readonly name: string;
  readonly schema: string | undefined;
  readonly columns: Map<string, SqlColumn>;
  readonly constraints: SqlConstraint[];
  readonly indexes: IndexStmt[];
}

const SERIALS = /^(?:small|big)?serial[248]?$/;

/** These say nothing about what a table holds. */
const IRRELEVANT = new Set([
  'AlterDefaultPrivilegesStmt',
  'AlterOwnerStmt',
  'AlterSeqStmt',
  'CommentStmt',
  'CreateExtensionStmt',
  'CreateSeqStmt',
  'GrantStmt',
  'TransactionStmt',
  'VariableSetStmt',
]);
const SKIPPED = new Set([
  'CompositeTypeStmt',
  'CopyStmt',
  'CreateFunctionStmt',
  'DefineStmt',
  'InsertStmt',
  'SelectStmt',
  'ViewStmt',
]);
const RULES = new Set(['CreatePolicyStmt', 'CreateTrigStmt', 'RuleStmt']);
const IRRELEVANT_ALTERATIONS = new Set([
  'AT_ChangeOwner',
  'AT_ClusterOn',
  'AT_ReplicaIdentity',
  'AT_SetStatistics',
  'AT_SetStorage',
  'AT_ValidateConstraint',
]);

/** The tables and types that the statements have declared so far. */
export class Catalog {
  readonly tables: Map<string, SqlTable> = new Map();
  readonly enums: Map<string, string[]> = new Map();
  private readonly domains: Map<string, CreateDomainStmt> = new Map();
  private readonly materializedViews: Set<string> = new Set();
  private readonly losses: Losses;

  constructor(losses: Losses) {
    this.losses = losses;
  }

  apply({ node, opening }: Statement): void {
    const [kind] = Object.keys(node);
    if ('CreateStmt' in node) this.createTable(node.CreateStmt);
    else if ('AlterTableStmt' in node) this.alterTable(node.AlterTableStmt, opening);
    else if ('IndexStmt' in node) this.createIndex(node.IndexStmt, opening);
    else if ('CreateEnumStmt' in node) {
      this.enums.set(this.newTypeName(node.CreateEnumStmt.typeName), stringsOf(node.CreateEnumStmt.vals));
    } else if ('AlterEnumStmt' in node) this.addEnumValue(node.AlterEnumStmt, opening);
    else if ('CreateDomainStmt' in node) this.createDomain(node.CreateDomainStmt);
    else if (RULES.has(kind)) this.losses.drops(opening, 'a trigger, rule or policy');
    else if ('CreateTableAsStmt' in node && node.CreateTableAsStmt.objtype === 'OBJECT_MATVIEW') {
      this.materializedViews.add(node.CreateTableAsStmt.into!.rel!.relname!);
      this.skip(opening);
    } else if (SKIPPED.has(kind)) this.skip(opening);
    else if (!IRRELEVANT.has(kind) && !this.changesNothing(node)) unsupported(opening);
  }

  /** Tables are known by their bare names, but one in another schema is another table. */
  find({ relname = '', schemaname }: RangeVar): SqlTable | undefined {
    const table = this.tables.get(relname);
    return schemaname === undefined || schemaname === (table?.schema ?? 'public') ? table : undefined;
  }

  private table(relation: RangeVar, opening: string): SqlTable {
    return this.find(relation) ?? refuse(opening, `no table ${describeValue(relation.relname)} has been created`);
  }

  private skip(opening: string): void {
    this.losses.differs(opening, 'views, functions, queries and data are skipped');
  }

  private createIndex(index: IndexStmt, opening: string): void {
    if (!this.materializedViews.has(index.relation!.relname!)) this.table(index.relation!, opening).indexes.push(index);
  }

  /** Scripts often begin by dropping what they go on to create. */
  private changesNothing(node: Node): boolean {
    if ('CreateSchemaStmt' in node) return node.CreateSchemaStmt.schemaElts === undefined;
    if (!('DropStmt' in node)) return false;
    const { removeType, objects = [] } = node.DropStmt;
    if (removeType !== 'OBJECT_TABLE') return this.tables.size + this.enums.size + this.domains.size === 0;
    return objects.every((name) => 'List' in name && !this.tables.has(lastName(name.List.items)));
  }

  private createTable({ relation, tableElts = [], inhRelations, ofTypename, if_not_exists }: CreateStmt): void {
    const name = relation!.relname!;
    const place = `table ${describeValue(name)}`;
    if (if_not_exists && this.find(relation!)) return;
    if (this.tables.has(name)) refuse(place, 'it is created twice; names must differ even across schemas');
    if (inhRelations || ofTypename || tableElts.some((element) => 'TableLikeClause' in element)) {
      refuse(place, 'INHERITS, PARTITION OF, OF and LIKE are not supported; list its columns');
    }
    const table: SqlTable = { name, schema: relation!.schemaname, columns: new Map(), constraints: [], indexes: [] };
    this.tables.set(name, table);
    for (const element of tableElts) this.addElement(table, element);
  }

  private addElement(table: SqlTable, element: Node): void {
    if ('ColumnDef' in element) this.addColumn(table, element.ColumnDef);
    else if ('Constraint' in element) table.constraints.push(element.Constraint);
  }

  private addColumn(table: SqlTable, { colname: name = '', typeName, constraints, collClause }: ColumnDef): void {
    const place = `${table.name}.${name}`;
    if (table.columns.has(name)) refuse(`table ${describeValue(table.name)}`, `${describeValue(name)} appears twice`);
    const domain = this.domainOf(typeName!);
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

  private alterTable({ relation, cmds = [], missing_ok }: AlterTableStmt, opening: string): void {
    const commands = cmds
      .map((node) => (node as { AlterTableCmd: AlterTableCmd }).AlterTableCmd)
      .filter(({ subtype }) => !IRRELEVANT_ALTERATIONS.has(subtype!));
    if (missing_ok && !this.find(relation!)) return;
    for (const command of commands) this.alter(this.table(relation!, opening), command, opening);
  }

  private alter(table: SqlTable, { subtype, name = '', def, missing_ok }: AlterTableCmd, opening: string): void {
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
      case 'AT_EnableRowSecurity':
      case 'AT_ForceRowSecurity':
        this.losses.drops(table.name, 'row level security');
        break;
      default:
        unsupported(opening);
    }
  }

  private newTypeName(names: Node[] | undefined): string {
    const name = lastName(names);
    if (this.enums.has(name) || this.domains.has(name)) refuse(`type ${describeValue(name)}`, 'it is created twice');
    return name;
  }

  private domainOf({ names, arrayBounds }: TypeName): CreateDomainStmt | undefined {
    return arrayBounds ? undefined : this.domains.get(lastName(names));
  }

  private createDomain(domain: CreateDomainStmt): void {
    const base = this.domainOf(domain.typeName!);
    this.domains.set(this.newTypeName(domain.domainname), {
      ...domain,
      typeName: base?.typeName ?? domain.typeName,
      constraints: [...(base?.constraints ?? []), ...(domain.constraints ?? [])],
    });
  }

  private addEnumValue(change: AlterEnumStmt, opening: string): void {
    const { typeName, oldVal, newVal = '', newValNeighbor, newValIsAfter, skipIfNewValExists } = change;
    const values = this.enums.get(lastName(typeName)) ?? refuse(opening, 'no such enum has been created');
    if (oldVal !== undefined) unsupported(opening);
    if (skipIfNewValExists && values.includes(newVal)) return;
    const neighbour = newValNeighbor === undefined ? values.length : values.indexOf(newValNeighbor);
    if (neighbour < 0) refuse(opening, `the enum has no value ${describeValue(newValNeighbor)}`);
    values.splice(neighbour + (newValIsAfter ? 1 : 0), 0, newVal);
  }
}

/** The columns that a key, unique or foreign key constraint lists, or the one that it was written on. */
export function constrainedColumns({ column, keys, fk_attrs }: SqlConstraint): string[] {
  return column === undefined ? stringsOf(keys ?? fk_attrs) : [column];
}

function unsupported(opening: string): never {
  return refuse(
    opening,
    'this statement is not supported; give the tables as they end up, as pg_dump --schema-only does',
  );
}
