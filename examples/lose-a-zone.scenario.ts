import type { Scenario } from 'firngrid/sim';

// firngrid sim --schema schema/trading.ts --nodes 12 --zones 3 --scenario examples/lose-a-zone.scenario.ts
const scenario: Scenario = async (study) => {
  await study.load();
  study.workload({ callsPerSecond: 500, writeShare: 0.5 });
  await study.sleep(2000);

  await study.grow(3);
  await study.untilHealthy();

  study.loseZone('zone1');
  await study.untilHealthy();

  study.split(study.nodes.slice(0, 3));
  await study.sleep(5000);
  study.heal();
  await study.untilHealthy();

  await study.shrink(2);
  await study.untilHealthy();
  await study.sleep(2000);
};

export default scenario;
