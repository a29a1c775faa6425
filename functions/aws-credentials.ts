/**
 * Stands in for the SDK's chain of credential sources in the functions' bundles. Lambda always gives credentials
 * in the environment, and the other sources would split the SDK into many more files to load.
 */
export { fromEnv as defaultProvider } from '@aws-sdk/credential-provider-env';
