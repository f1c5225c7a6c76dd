'use strict';

const assert = require('node:assert');
const test = require('node:test');
const slug = require('../slug');

test('words are joined by dashes', () => assert.equal(slug('Hello, World!'), 'hello-world'));
test('a title with no words is empty', () => assert.equal(slug('?!'), ''));
