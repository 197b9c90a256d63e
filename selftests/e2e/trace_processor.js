// SPDX-License-Identifier: MIT
// Usage: node trace_processor.js DIR <REQUESTS >REPLIES
// Runs the engine of Perfetto's web page, found in DIR, with what it needs of a browser's worker.
"use strict";
const fs = require("fs");
const path = require("path");
const vm = require("vm");

const read = (name) => fs.readFileSync(path.join(process.argv[2], name));

const worker = {
  WorkerGlobalScope: class {},
  XMLHttpRequest: class {
    open(method, name) {
      this.response = read(name);
    }
    send() {}
  },
  location: { href: "" },
  console: new console.Console(process.stderr),
  Uint8Array, TextDecoder, URL, performance, setTimeout, clearTimeout,
  crypto: require("crypto").webcrypto,
};
worker.self = worker;
vm.runInNewContext(read("engine_bundle.js").toString(), worker);

// It has finished starting when the promises that it has made have run.
setImmediate(() => {
  const port = { postMessage: (bytes) => process.stdout.write(bytes) };

  worker.onmessage({ data: port });
  port.onmessage({ data: fs.readFileSync(0) });
});
