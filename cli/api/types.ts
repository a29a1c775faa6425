/** The types of `slipway/client`, worked out from the kinds' schemas and the table of routes. */
import type * as z from 'zod';
import type { Specs } from '../../shared/kinds/specs.ts';
import type { manifestSchema } from '../../shared/model/manifest.ts';
import type { Page, QueryOf, ResponseOf, RouteName, ROUTES } from '../../shared/model/routes.ts';
import type { ParametersIn } from './client.ts';

type Routes = typeof ROUTES;

/** A manifest of one kind, such as one of your own: `ManifestOf<'acme', AcmeSpec>`. */
export type ManifestOf<Kind extends string = string, Spec = object> = Omit<
  z.input<typeof manifestSchema>,
  'kind' | 'spec'
> & { kind: Kind; spec: Spec };

/** A manifest of any built-in kind, told apart by `kind`, or of the one that is named: `Manifest<'KIND'>`. */
export type Manifest<Kind extends keyof Specs = keyof Specs> = {
  [Each in Kind]: ManifestOf<Each, Specs[Each]>;
}[Kind];

/** As the service reads the parameters, but those that have a default may be left out. */
export type Query<Name extends RouteName> =
  z.input<Routes[Name]['query']> extends infer Written
    ? { [Key in keyof Written]: QueryOf<Name>[Key & keyof QueryOf<Name>] }
    : never;

/** Zod types an object with no fields as a record. */
type QueryPart<Parameters> = string extends keyof Parameters
  ? { query?: undefined }
  : object extends Parameters
    ? { query?: Parameters }
    : { query: Parameters };

type BodyPart<Route, Own> = Route extends { body: infer Schema extends z.ZodType }
  ? { body: WithManifests<z.input<Schema>, Manifest | Own> }
  : unknown;

/** A route takes a manifest of any kind, so its schema says nothing about the spec. */
type WithManifests<Body, Typed> =
  'spec' extends KnownKeys<Body>
    ? Typed
    : 'manifests' extends KnownKeys<Body>
      ? Omit<Body, 'manifests'> & { manifests?: readonly Typed[] }
      : Body;

type KnownKeys<Value> = string extends keyof Value ? never : keyof Value;

export interface KindFlags {
  /** The flags that kinds add, by their parameters' names. */
  kindFlags?: Readonly<Record<string, readonly string[]>>;
}

export interface Repeatable {
  /**
   * A repeat of the request with the same key returns what the first began.
   * @default - a new key, which covers the client's own retries
   */
  idempotencyKey?: string;
}

/** What a route takes: the parameters of its path, its query and its body. */
export type Request<Name extends RouteName, Own = never> = ParametersIn<Routes[Name]['path']> &
  QueryPart<Query<Name>> &
  BodyPart<Routes[Name], Own> &
  (Routes[Name] extends { takesKindFlags: true } ? KindFlags : unknown) &
  (Routes[Name] extends { method: 'GET' } ? unknown : Repeatable);

/** The request may be left out where all of it is optional. */
export type Arguments<Name extends RouteName, Own = never> =
  object extends Request<Name, Own> ? [request?: Request<Name, Own>] : [request: Request<Name, Own>];

export type RouteMethods<Own = never> = {
  readonly [Name in RouteName]: (...request: Arguments<Name, Own>) => Promise<ResponseOf<Name>>;
};

export type ListName = {
  [Name in RouteName]: ResponseOf<Name> extends Page<unknown> ? Name : never;
}[RouteName];

export type ItemOf<Name extends ListName> = ResponseOf<Name> extends Page<infer Item> ? Item : never;
