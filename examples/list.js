const items = page.getByRole('listitem');
await items.first().waitFor();
return items.getByRole('link').allTextContents();
