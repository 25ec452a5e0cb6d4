import type { AlterEnumStmt, CreateDomainStmt, Node, TypeName } from 'libpg-query';
import { refuse } from '../../schema/reading.ts';
import { describeValue } from '../../schema/values.ts';
import { stringsOf } from '../parse-tree.ts';
import { nameInList, nameOfRelation, Namespace, type QualifiedName } from './namespace.ts';

/** The enums, domains and composite types that the statements have declared so far. */
export class UserTypes {
  readonly enums: Namespace<string[]> = new Namespace();
  readonly composites: Namespace<readonly Node[]> = new Namespace();
  private readonly domains: Namespace<CreateDomainStmt> = new Namespace();

  get isEmpty(): boolean {
    return this.enums.isEmpty && this.domains.isEmpty && this.composites.isEmpty;
  }

  /** False for a statement that is not about types. */
  apply(node: Node, opening: string): boolean {
    if ('CreateEnumStmt' in node) {
      declare(this.enums, nameInList(node.CreateEnumStmt.typeName), stringsOf(node.CreateEnumStmt.vals));
    } else if ('CompositeTypeStmt' in node) {
      declare(
        this.composites,
        nameOfRelation(node.CompositeTypeStmt.typevar!),
        node.CompositeTypeStmt.coldeflist ?? [],
      );
    } else if ('CreateDomainStmt' in node) this.createDomain(node.CreateDomainStmt);
    else if ('AlterEnumStmt' in node) this.addEnumValue(node.AlterEnumStmt, opening);
    else return false;
    return true;
  }

  domainOf({ names, arrayBounds }: TypeName): CreateDomainStmt | undefined {
    return arrayBounds ? undefined : this.domains.get(nameInList(names));
  }

  private createDomain(domain: CreateDomainStmt): void {
    const base = this.domainOf(domain.typeName!);
    declare(this.domains, nameInList(domain.domainname), {
      ...domain,
      typeName: base?.typeName ?? domain.typeName,
      constraints: [...(base?.constraints ?? []), ...(domain.constraints ?? [])],
    });
  }

  private addEnumValue(change: AlterEnumStmt, opening: string): void {
    const { typeName, oldVal, newVal = '', newValNeighbor, newValIsAfter, skipIfNewValExists } = change;
    const values = this.enums.get(nameInList(typeName)) ?? refuse(opening, 'no such enum has been created');
    if (oldVal !== undefined) unsupported(opening);
    if (skipIfNewValExists && values.includes(newVal)) return;
    const neighbour = newValNeighbor === undefined ? values.length : values.indexOf(newValNeighbor);
    if (neighbour < 0) refuse(opening, `the enum has no value ${describeValue(newValNeighbor)}`);
    values.splice(neighbour + (newValIsAfter ? 1 : 0), 0, newVal);
  }
}

function declare<Item>(namespace: Namespace<Item>, name: QualifiedName, item: Item): void {
  if (!namespace.add(name, item)) refuse(`type ${describeValue(name.name)}`, 'it is created twice');
}

export function unsupported(opening: string): never {
  return refuse(
    opening,
    'this statement is not supported; give the tables as they end up, as pg_dump --schema-only does',
  );
}
