/** Puts the programs that kinds run on a function, as Lambda layers. */
import { createRequire } from 'node:module';
import { Architecture, Code, LayerVersion, type ILayerVersion } from 'aws-cdk-lib/aws-lambda';
import type { Construct } from 'constructs';
import { toolVariable } from '../../functions/tools.ts';
import { isErrorNamed } from '../../shared/model/errors.ts';
import { canonicalJson, valueAt } from '../../shared/model/json.ts';
import type { RequiredTool } from '../../shared/model/kind.ts';
import { PATHS } from '../paths.ts';

export interface InstalledTools {
  readonly architecture: Architecture;
  readonly layers: ILayerVersion[];
  /** Tells the function where each program is. */
  readonly environment: Record<string, string>;
}

export function installTools(scope: Construct, tools: readonly RequiredTool[]): InstalledTools {
  // One layer may hold several programs.
  const layers = new Map<string, ILayerVersion>();
  for (const tool of tools) {
    const source = canonicalJson(tool.layer.source);
    if (!layers.has(source)) layers.set(source, createLayer(scope, tool));
  }
  return {
    architecture: architectureFor(tools),
    layers: [...layers.values()],
    environment: Object.fromEntries(tools.map(({ name, layer }) => [toolVariable(name), layer.path])),
  };
}

/** ARM costs less, so it is used unless a program needs x86. */
function architectureFor(tools: readonly RequiredTool[]): Architecture {
  const x86 = tools.find(({ layer }) => layer.architecture === 'x86_64');
  const arm = tools.find(({ layer }) => layer.architecture === 'arm64');
  if (x86 && arm)
    throw new Error(`${x86.title} needs x86_64 and ${arm.title} arm64, but one function runs both.`);
  return x86 ? Architecture.X86_64 : Architecture.ARM_64;
}

function createLayer(scope: Construct, { title, layer: { source } }: RequiredTool): ILayerVersion {
  if ('arn' in source) return LayerVersion.fromLayerVersionArn(scope, title, source.arn);
  if ('folder' in source) return new LayerVersion(scope, title, { code: Code.fromAsset(source.folder) });

  const Layer = valueAt(requirePackage(source.package), [source.construct]);
  if (typeof Layer === 'function') return Reflect.construct(Layer, [scope, title]) as ILayerVersion;
  throw new Error(
    `The layer for ${title} is ${source.construct} from ${source.package}, which is not installed or does not export it.`,
  );
}

/** One of Slipway's own dependencies, or of the app's. Returns undefined if neither has it. */
function requirePackage(name: string): unknown {
  const require = createRequire(import.meta.url);
  try {
    return require(require.resolve(name, { paths: [PATHS.root, process.cwd()] }));
  } catch (error) {
    if (isErrorNamed(error, 'MODULE_NOT_FOUND')) return undefined;
    throw error;
  }
}
