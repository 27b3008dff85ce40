// Preloaded into the suite, whose servers would listen on every interface.
const net = require("node:net");

const listen = net.Server.prototype.listen;
net.Server.prototype.listen = function (port, ...rest) {
  // Given a host, `listen` binds only later, and the suite reads the port at once. Given a handle, it does not.
  const handle = net._createServerHandle("127.0.0.1", port, 4);
  return listen.call(this, handle, ...rest.filter((argument) => typeof argument === "function"));
};
