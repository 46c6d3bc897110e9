export function cacheEntries(box) {
  return box.list("cache").filter((name) => name.endsWith(".json")).map((name) => `cache/${name}`);
}

/** Makes it look as if each clock had moved on by so many seconds since the cache was written. */
export function ageCache(box, wall, uptime = wall) {
  const shift = { wallMs: wall * 1000, uptimeMs: uptime * 1000 };
  for (const name of cacheEntries(box)) {
    const aged = (key, value) => Object.hasOwn(shift, key) ? value - shift[key] : value;
    box.write(name, JSON.parse(box.read(name), aged));
  }
}
