// Lets a test act at the moment of a rename, whether Deno or the C library makes it.

/** Calls `before` with each rename's target, and `after` likewise. Returns what undoes this. */
export function interceptRenames({ before = () => {}, after = () => {} }) {
  const { renameSync, dlopen } = Deno;
  function around(target, rename) {
    before(target);
    const result = rename();
    after(target);
    return result;
  }
  Deno.renameSync = (from, to) => around(to, () => renameSync(from, to));
  Deno.dlopen = (path, symbols) => {
    const library = dlopen(path, symbols);
    const [name] = Object.keys(symbols);
    const call = (...args) =>
      around(
        new TextDecoder().decode(args.at(-2)).slice(0, -1),
        () => library.symbols[name](...args),
      );
    return { symbols: { [name]: call }, close: () => library.close() };
  };
  return () => Object.assign(Deno, { renameSync, dlopen });
}
