/** Puts the programs that kinds run on a function, as Lambda layers. */
import { createRequire } from 'node:module';
import * as lambda from 'aws-cdk-lib/aws-lambda';
import type { Construct } from 'constructs';
import { toolVariable } from '../../functions/tools.ts';
import { isErrorNamed } from '../../shared/model/errors.ts';
import { canonicalJson, valueAt } from '../../shared/model/json.ts';
import type { RequiredTool } from '../../shared/model/kind.ts';
import { PATHS } from '../paths.ts';

/** `environment` tells the function where each program is. */
type InstalledTools = Pick<lambda.FunctionProps, 'architecture' | 'layers' | 'environment'>;

export function installTools(scope: Construct, tools: readonly RequiredTool[]): InstalledTools {
  // One layer may hold several programs.
  const layers = new Map<string, lambda.ILayerVersion>();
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
function architectureFor(tools: readonly RequiredTool[]): lambda.Architecture {
  const x86 = tools.find(({ layer }) => layer.architecture === 'x86_64');
  const arm = tools.find(({ layer }) => layer.architecture === 'arm64');
  if (x86 && arm)
    throw new Error(`${x86.title} needs x86_64 and ${arm.title} arm64, but one function runs both.`);
  return x86 ? lambda.Architecture.X86_64 : lambda.Architecture.ARM_64;
}

function createLayer(scope: Construct, { title, layer: { source } }: RequiredTool): lambda.ILayerVersion {
  if ('arn' in source) return lambda.LayerVersion.fromLayerVersionArn(scope, title, source.arn);
  if ('folder' in source)
    return new lambda.LayerVersion(scope, title, { code: lambda.Code.fromAsset(source.folder) });

  const Layer = valueAt(requirePackage(source.package), [source.construct]);
  if (typeof Layer === 'function') return Reflect.construct(Layer, [scope, title]) as lambda.ILayerVersion;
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
