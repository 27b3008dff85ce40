// Preloaded into server-everything, which would listen on every interface. Keeps it to a free port
// on loopback, and prints that port as the only output.
const net = require("node:net");

const listen = net.Server.prototype.listen;
net.Server.prototype.listen = function () {
  return listen.call(this, 0, "127.0.0.1", () => process.stdout.write(`${this.address().port}\n`));
};
console.log = console.error = () => {};
