// Saves a fact with a Node client, then finds it: node memory.cjs redis|ioredis URL

async function connect(library, url) {
  if (library === "redis") {
    const client = await require("redis").createClient({ url }).connect();
    return { client, send: (...words) => client.sendCommand(words) };
  }
  const client = new (require("ioredis"))(url);
  return { client, send: (...words) => client.call(...words) };
}

async function main(library, url) {
  const { client, send } = await connect(library, url);
  const revision = await send("FACT", "SET", "repo/shop/tests", "Run tests with make test.");
  const text = await send("FACT", "GET", "repo/shop/tests");
  const hits = await send("SEARCH", "how do I run the tests?", "IN", "repo/shop");
  await client.multi().set("turn", "1").incr("turn").exec();
  const turn = await client.get("turn");
  console.log(JSON.stringify({ revision, text, keys: hits.map((hit) => JSON.parse(hit).key), turn }));
  await client.quit();
}

main(...process.argv.slice(2));
