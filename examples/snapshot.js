const card = page.getByRole('listitem').first();
return (await card.ariaSnapshot()).split('\n');
