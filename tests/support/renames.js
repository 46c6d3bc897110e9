// Lets a test act at the moment of a rename, whether Deno or the C library makes it.

/**
 * Calls `before` and `after` with each rename's target, and `before` also with the old name if Deno
 * renames. Returns what undoes this.
 */
export function interceptRenames({ before = () => {}, after = () => {} }) {
  const { renameSync, dlopen } = Deno;
  function around(target, rename, from) {
    before(target, from);
    const result = rename();
    after(target);
    return result;
  }
  Deno.renameSync = (from, to) => around(to, () => renameSync(from, to), from);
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
