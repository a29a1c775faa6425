/** Ramda's index takes 0.2 s to load, and `@types/ramda` describes its single modules as CommonJS, which they are not. */
declare module 'ramda/es/assocPath' {
  export default function assocPath<T>(path: readonly (string | number)[], value: unknown, target: T): T;
}
