return Array.from({ length: 100 }, (_, at) => ({ sku: `${input.n}-${at}`, name: `Item ${at} of page ${input.n}`, price: at + 0.5, inStock: at % 2 === 0 }));
