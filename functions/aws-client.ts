/** The configuration that every AWS client shares. */
export const CLIENT = {
  cacheMiddleware: true,
  // The SDK's default is to wait for ever, which would turn one dead socket into a Lambda timeout.
  requestHandler: { connectionTimeout: 3000, requestTimeout: 8000, throwOnRequestTimeout: true },
};
