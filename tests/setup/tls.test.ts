import { once } from "node:events";
import { type AddressInfo, connect } from "node:net";
import { pipeline } from "node:stream";
import { createServer } from "node:tls";
import { expect, test } from "../support";
import { selfSigned } from "../support/certificate";

test("a provider is reached over TLS only if the system trusts its certificate", async ({
  banyan,
  model,
  onTestFinished,
}) => {
  const front = createServer(await selfSigned(banyan), (socket) => {
    pipeline(socket, connect(Number(new URL(model.url).port), "127.0.0.1"), socket, () => {});
  });
  onTestFinished(() => void front.close());
  await once(front.listen(0, "127.0.0.1"), "listening");
  banyan.env.ANTHROPIC_BASE_URL = `https://127.0.0.1:${(front.address() as AddressInfo).port}`;
  model.on("Hello", "Hi.");

  expect((await banyan.run("Hello")).stderr).toContain("certificate");
  expect(model.requests).toEqual([]);
  banyan.env.SSL_CERT_FILE = banyan.scratch.path("cert.pem");
  expect((await banyan.run("Hello")).stdout).toBe("Hi.\n");
});
