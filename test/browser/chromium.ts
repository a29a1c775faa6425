import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { chromium } from 'playwright-core';

const PROGRAMS = ['chromium', 'chromium-browser', 'google-chrome'];

export function launchChromium() {
  const folders = (process.env.PATH ?? '').split(delimiter);
  const candidates = PROGRAMS.flatMap((program) => folders.map((folder) => join(folder, program)));
  const executablePath = process.env.SLIPWAY_CHROMIUM || candidates.find((path) => existsSync(path));
  if (!executablePath) throw new Error('There is no Chromium on PATH. Install it, or set SLIPWAY_CHROMIUM.');
  // No name but localhost resolves, so that the browser's own calls home go nowhere.
  const args = [
    '--disable-gpu',
    '--disable-quic',
    '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost',
  ];
  return chromium.launch({ executablePath, args });
}
