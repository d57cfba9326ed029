// Makes one call with the published client and prints the answer.
// Usage: node npm_client.js '{"service": ..., "setup": [...], "method": ..., "args": [...]}'
const leonardo = require("sap-leonardo");

const { service, setup, method, args } = JSON.parse(process.argv[2]);

// Left without a base URL, the client would send the key and the data to SAP.
if (!String(setup.at(-1)).startsWith("http://127.0.0.1:")) {
  throw new Error("The last constructor argument must be the local server's URL.");
}

new leonardo[service](...setup)[method](...args).then((answer) => {
  console.log(JSON.stringify(answer));
});
