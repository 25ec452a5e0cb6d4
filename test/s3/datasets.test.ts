import { expect } from 'chai';
import { buildDataset } from '../../src/datasets/index.ts';
import { connect } from '../../src/index.ts';
import { FILES, PARTITIONS, schema } from '../datasets/fixture.ts';
import { runCommand, scratchFolder, startNode } from '../support/processes.ts';
import { folderOf } from '../transfer/files.ts';
import { Relay, seaweed, variablesFor } from './seaweed.ts';

describe('a dataset in S3', () => {
  it('is built there, and a node with that bucket fetches only the segments that change', async () => {
    const bucket = (await seaweed()).fresh();
    const first = await buildDataset(folderOf(FILES), bucket, { schema, partitions: PARTITIONS, name: 'shop' });
    const changes = folderOf({ 'product.csv': 'id,code,price,makerId\na,A1,9,1\n' });
    expect(await buildDataset(changes, bucket, { from: 'latest', workers: 2 })).to.deep.include({ written: 1 });

    const relay = new Relay();
    const env = variablesFor(await relay.start(bucket));
    const node = await startNode(scratchFolder(), { args: ['--partitions', String(PARTITIONS)], env });
    /** Gives how many segments the node asked the server for. */
    const fetches = async (...args: string[]) => {
      const command = runCommand([...args, '--json', '--url', node.url], variablesFor(bucket));
      expect(await command.exited, command.output).to.equal(0);
      expect(JSON.parse(command.output).sentBytes).to.equal(0);
      return relay.take().filter((line) => line.includes('/segments/')).length;
    };
    try {
      expect(await fetches('publish', bucket.url, '1')).to.equal(first.segments);
      await using grid = await connect(node.url, { schema });
      expect(await fetches('publish', bucket.url)).to.equal(1);
      expect((await grid.tables.product.get('a'))!.price).to.equal('9.00');
      expect(await fetches('rollback')).to.equal(1);
      expect((await grid.tables.product.get('a'))!.price).to.equal('1.50');
      expect(JSON.stringify(await grid.status()))
        .to.contain(bucket.url)
        .and.not.to.contain(bucket.secretAccessKey);
    } finally {
      await node.end();
      relay.stop();
    }
  });
});
