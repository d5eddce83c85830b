return $extract('output');
