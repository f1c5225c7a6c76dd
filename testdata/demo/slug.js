'use strict';

// Turns a title into the last part of its URL.
module.exports = (title) => (title.toLowerCase().match(/[a-z0-9]+/g) ?? []).join('-');
