import type { Scenario } from './controls.ts';
import type { Settings } from './settings.ts';

const CALM_MS = 1000;

/** Under a workload: lose a zone if there are several, or else a node; then add a node. It risks no data. */
export function defaultScenario({ nodes, zones, backups }: Settings): Scenario {
  return async (study) => {
    const calm = async (): Promise<void> => {
      await study.untilHealthy();
      await study.sleep(CALM_MS);
    };
    await study.load();
    study.workload();
    await calm();
    if (backups > 0 && nodes > 1) {
      if (zones > 1) study.loseZone('zone0');
      else study.crash();
      await calm();
    }
    await study.grow();
    await calm();
  };
}
