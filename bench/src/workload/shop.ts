export type Region = { id: number; name: string };
export type Nation = { id: number; name: string; regionId: number };
export type Category = { id: number; name: string };
export type Supplier = { id: number; name: string; nationId: number };
export type Customer = { id: number; name: string; email: string; nationId: number };
export type Product = { id: number; name: string; price: string; supplierId: number; categoryId: number };
export type Order = { id: number; customerId: number; status: string; placedAt: Date };
export type NewLine = { no: number; productId: number; qty: number; price: string };
export type Line = NewLine & { orderId: number };
export type NewOrder = Order & { lines: NewLine[] };

export type JoinedLine = Line & { product: Product & { supplier: Supplier } };
export type JoinedOrder = Order & { customer: Customer & { nation: Nation & { region: Region } }; lines: JoinedLine[] };

export interface Rows {
  region: Region;
  nation: Nation;
  category: Category;
  supplier: Supplier;
  customer: Customer;
  product: Product;
  order: Order;
  line: Line;
}

export type TableName = keyof Rows;
export type Dataset = { readonly [Name in TableName]: Iterable<Rows[Name]> };

/** Parents first. */
export const TABLE_NAMES: readonly TableName[] = [
  'region',
  'nation',
  'category',
  'supplier',
  'customer',
  'product',
  'order',
  'line',
];

export const LATEST_COUNT = 20;

/** What each store that joins is asked to do. */
export interface JoinedReads {
  joined(orderId: number): Promise<unknown> | JoinedOrder;
  latest(customerId: number): Promise<unknown>;
}

export interface OrderWrites {
  /** Refuses a duplicate id and a missing customer or product. */
  insert(order: NewOrder): Promise<unknown>;
  joined(orderId: number): Promise<unknown>;
}
