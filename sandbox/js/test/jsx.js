// What JSX compiles to, so that a file that has some can load. Nothing here renders it.

export const Fragment = Symbol('Fragment');

/** @param {unknown} type @param {unknown} props @param {unknown} [key] */
export const jsx = (type, props, key) => ({ type, props, key });

export default { Fragment, jsx, jsxs: jsx };
