/**
 * What an upgrade replaced on a host, besides the binary. It is kept there until the next upgrade, so a rollback
 * needs no download, and can bring back what no manifest describes.
 */
import { digestOf } from '../../../sdk/core.ts';
import { compareVersions, VERSION } from '../versions.ts';
import { UNDO } from './layout.ts';
import { lines, linesOf, sh, type Script } from './shell.ts';

export interface Undo {
  /** The version that the upgrade went to. */
  readonly to: string;
  readonly paths: string[];
}

/** `stored` is the version that was last committed. Attempts from the same one add to one record. */
export function keepForUndo(paths: readonly string[], stored: string, to: string): Script {
  const keep = (path: string): Script => {
    const kept = `${UNDO}/${digestOf(path)}`;
    return sh`if [ ! -s ${`${kept}.path`} ]; then
        if [ -e ${path} ]; then ln -f ${path} ${kept} 2>/dev/null || cp -p ${path} ${kept}; fi
        printf '%s\\n' ${path} > ${`${kept}.path`}
      fi`;
  };
  return lines(
    sh`if [ "$(cat ${UNDO}/from 2>/dev/null)" != ${stored} ]; then rm -rf ${UNDO}; fi
      mkdir -p ${UNDO}; chmod 700 ${UNDO}; echo ${to} > ${UNDO}/to; echo ${stored} > ${UNDO}/from`,
    paths.map(keep),
  );
}

/** Puts back what was replaced, and removes what was added. */
export const undo: Script = sh`for note in ${UNDO}/*.path; do
    if [ -s "$note" ]; then
      path=$(cat "$note")
      if [ -e "\${note%.path}" ]; then
        mkdir -p "\${path%/*}/"; cp -p "\${note%.path}" "$path.slipway"; mv -f "$path.slipway" "$path"
      else rm -f "$path"; fi
    fi
  done
  rm -rf ${UNDO}`;

export const probeUndo: Script = sh`cat ${UNDO}/to && cat ${UNDO}/*.path`;

export function readUndo(output: string): Undo | undefined {
  const [to = '', ...paths] = linesOf(output);
  return VERSION.test(to) ? { to, paths } : undefined;
}

/** The paths that go back if the host is to run `version`. None, unless that is a rollback. */
export function pathsToUndo(found: Undo | undefined, version: string): string[] {
  return found && compareVersions(found.to, version) > 0 ? found.paths : [];
}
