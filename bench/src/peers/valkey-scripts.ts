import { createHash } from 'node:crypto';
import { LATEST_COUNT } from '../workload/shop.ts';

export interface Script {
  readonly source: string;
  readonly sha: string;
}

function script(source: string): Script {
  return { source, sha: createHash('sha1').update(source).digest('hex') };
}

/** Splices the stored JSON texts together without decoding them, with one MGET for each level of references. */
const JOIN = `
local call, match, sub = server.call, string.match, string.sub
local function nest(row, name, inner) return sub(row, 1, -2) .. ',"' .. name .. '":' .. inner .. '}' end
local function joinCustomer(id)
  local customer = call('GET', 'c:' .. id)
  local nation = call('GET', 'n:' .. match(customer, '"nationId":(%d+)'))
  local region = call('GET', 'r:' .. match(nation, '"regionId":(%d+)'))
  return nest(customer, 'nation', nest(nation, 'region', region))
end
local function follow(rows, prefix, pattern)
  local keys = {}
  for i = 1, #rows do keys[i] = prefix .. match(rows[i], pattern) end
  return call('MGET', unpack(keys))
end
local function joinOrder(id, order, customer)
  local lines = call('LRANGE', 'l:' .. id, 0, -1)
  local products = follow(lines, 'p:', '"productId":(%d+)')
  local suppliers = follow(products, 's:', '"supplierId":(%d+)')
  for i = 1, #lines do
    lines[i] = sub(lines[i], 1, -2) .. ',"product":' .. sub(products[i], 1, -2) .. ',"supplier":' .. suppliers[i] .. '}}'
  end
  return sub(order, 1, -2) .. ',"customer":' .. customer .. ',"lines":[' .. table.concat(lines, ',') .. ']}'
end`;

export const SCRIPTS = {
  joined: script(`${JOIN}
local order = call('GET', 'o:' .. ARGV[1])
return joinOrder(ARGV[1], order, joinCustomer(match(order, '"customerId":(%d+)')))`),

  latest: script(`${JOIN}
local orders = call('ZRANGE', 'co:' .. ARGV[1], 0, ${LATEST_COUNT - 1}, 'REV')
local customer = joinCustomer(ARGV[1])
for i = 1, #orders do orders[i] = joinOrder(orders[i], call('GET', 'o:' .. orders[i]), customer) end
return '[' .. table.concat(orders, ',') .. ']'`),

  /** Keys: the order, its lines, the customer's index, then what it refers to. Arguments: id, time, order, lines. */
  insert: script(`
if server.call('EXISTS', unpack(KEYS, 4)) < #KEYS - 3 then return server.error_reply('MISSING_REFERENCE') end
if not server.call('SET', KEYS[1], ARGV[3], 'NX') then return server.error_reply('DUPLICATE_KEY') end
server.call('RPUSH', KEYS[2], unpack(ARGV, 4))
return server.call('ZADD', KEYS[3], ARGV[2], ARGV[1])`),
} as const;
